"""`dbjobs doctor --self-test`. A platform's own `self_test.py` is written with these names."""

from .contract import Check, Fact, SelfTest, Skipped, Trial, deploying, expect
from .operating import operating
from .scratch import Files, Scratch

__all__ = ["Check", "Fact", "Files", "Scratch", "SelfTest", "Skipped", "Trial", "deploying", "expect", "operating"]
