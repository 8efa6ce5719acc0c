"""The builders of chains, drawn worlds, concept suites and cycle suites."""

from turnloom.build.recipes import load_recipe
from turnloom.build.stage import BuildSummary, build, rebuild

__all__ = ["BuildSummary", "build", "load_recipe", "rebuild"]
