"""The races that speed.py runs."""
