# CIFAR-10 as features of a pretrained network. Classes are the groups.
_target_: rai_cli.datasets.cifar.load
release: cifar10
imbalanced: false
score_on: test  # or validation: the 5,000 training images that each seed sets aside
length: 2.0  # of every row of features, so that the usual penalties suit them; null leaves them as they are
modulo: null  # also form the groups `block`, by class number modulo this
backbone: facebook/dinov2-small  # a Hugging Face model, or a folder that holds one
image_size: 112
path: null  # a .npz of features, or an archive of images
base_url: https://www.cs.toronto.edu/~kriz
checksum: null  # of a download. Default: the official archive's
