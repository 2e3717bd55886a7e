"""Erase an attribute from the vectors of a sentence encoder."""
