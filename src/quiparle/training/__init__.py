"""Recipes for every model that ships."""
