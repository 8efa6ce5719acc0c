"""The task types that turnloom ships. Importing a module registers its tasks."""

from turnloom.build.tasks import hybrid, static, temporal, texts, worlds
from turnloom.build.tasks.registry import TASKS, Task, task

__all__ = ["TASKS", "Task", "hybrid", "static", "task", "temporal", "texts", "worlds"]
