"""Groups: who is in them (`rules`), which ones to form (`family`), and which rows they hold (`membership`)."""

from rai_cli.groups.family import Groups
from rai_cli.groups.membership import Membership
from rai_cli.groups.rules import ALL, Condition, Group

__all__ = ["ALL", "Condition", "Group", "Groups", "Membership"]
