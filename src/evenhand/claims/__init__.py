"""Fact verification without the shortcut from the claim alone to the verdict."""
