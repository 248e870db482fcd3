"""The tables and figures that are in neither paper."""

from oodlib.experiments.beyond import gates, grain, picking, pools, selection, trials
from oodlib.experiments.beyond.aliasing import aliasing_table
from oodlib.experiments.beyond.backbones import backbone_table
from oodlib.experiments.beyond.breaking import breaking_table
from oodlib.experiments.beyond.composition import composition_table
from oodlib.experiments.beyond.frontier import frontier_table
from oodlib.experiments.beyond.pool_protection import pool_table
from oodlib.experiments.beyond.predictors import confirmation_table, predictor_table
from oodlib.experiments.beyond.resizing import resizing_table
from oodlib.experiments.beyond.roughness import roughness_table
from oodlib.experiments.beyond.strength import strength_table
from oodlib.experiments.beyond.tradeoff import tradeoff_table
from oodlib.experiments.beyond.whitebox import whitebox_table

__all__ = [
    "aliasing_table",
    "backbone_table",
    "breaking_table",
    "composition_table",
    "confirmation_table",
    "frontier_table",
    "gates",
    "grain",
    "picking",
    "pool_table",
    "pools",
    "predictor_table",
    "resizing_table",
    "roughness_table",
    "selection",
    "strength_table",
    "tradeoff_table",
    "trials",
    "whitebox_table",
]
