# The commonest class.
_target_: sklearn.dummy.DummyClassifier
