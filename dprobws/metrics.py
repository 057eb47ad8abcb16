"""Scores of a segmentation against the truth, with unscored pixels."""

from dprobws.core.metrics import (
    Variation,
    adapted_rand_error,
    boundary_f,
    dice,
    iou,
    label_ious,
    variation_of_information,
)

__all__ = [
    "Variation",
    "adapted_rand_error",
    "boundary_f",
    "dice",
    "iou",
    "label_ious",
    "variation_of_information",
]
