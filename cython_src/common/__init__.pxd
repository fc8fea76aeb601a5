"""Stages that the methods share."""
