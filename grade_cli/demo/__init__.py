"""Folders of synthetic exports to try the tool on."""
