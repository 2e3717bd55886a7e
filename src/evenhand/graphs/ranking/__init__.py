"""Ranked lists of pairs: how they are found, made fair and measured."""
