"""Responsible AI games (Gupta, Zhai, Suggala & Ravikumar 2023), and the baselines of that paper."""

from rai_cli.games.adaboost import AdaBoost
from rai_cli.games.game import RAIGame
from rai_cli.games.minibatch import ChiSquareSGD, OnlineGroupDRO

__all__ = ["AdaBoost", "ChiSquareSGD", "OnlineGroupDRO", "RAIGame"]
