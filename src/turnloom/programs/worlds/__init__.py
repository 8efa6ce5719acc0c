"""The drawn worlds, in which simulation gives the truth."""

from turnloom.programs.worlds.blocks import QUEUE, STACK
from turnloom.programs.worlds.grids import GRID, MIRROR
from turnloom.programs.worlds.liquids import GLASSES, PAINTS
from turnloom.programs.worlds.machines import BALANCE, CLOCK, GEARS
from turnloom.programs.worlds.world import World

WORLDS: dict[str, World] = {
    world.name: world for world in (GRID, MIRROR, STACK, QUEUE, CLOCK, GEARS, BALANCE, PAINTS, GLASSES)
}
