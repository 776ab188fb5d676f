"""What `darkcat stats` reports. `--format json` prints it as it stands. Money is in USD, or None if unknown."""

from msgspec import Struct

from darkcat.adjudicate.intervals import Estimate

STATS_VERSION = 1


class Category(Struct, frozen=True, kw_only=True):
    category: str
    found: Estimate
    blind_spot: bool
    """The model finds clearly fewer of these than of other defects."""


class ModelStats(Struct, frozen=True, kw_only=True):
    model: str
    prompt_version: str
    confirmed: int
    """Won't-fix included, here and wherever a defect is called confirmed."""
    false: int
    disputed: int
    precision: Estimate
    precision_lone: Estimate
    precision_shared: Estimate
    severity_against_models: Estimate
    severity_against_people: Estimate
    found: Estimate
    """Its share of the confirmed defects in the runs that it completed."""
    categories: tuple[Category, ...]
    failure_rate: Estimate
    failures: dict[str, int]
    median_seconds: Estimate
    p90_seconds: float | None
    cost: float | None
    cost_per_confirmed: float | None


class Overlap(Struct, frozen=True, kw_only=True):
    models: tuple[str, str]
    prompt_version: str
    runs: int
    both: int
    only_first: int
    only_second: int
    overlap: Estimate


class Without(Struct, frozen=True, kw_only=True):
    model: str
    lost: Estimate
    undecided: int
    """Its lone findings that nobody has decided, any of which could add to `lost`."""
    saved: float | None
    saved_per_lost: float | None


class PanelStats(Struct, frozen=True, kw_only=True):
    models: tuple[str, ...]
    prompt_version: str
    runs: int
    runs_left_out: int
    confirmed: int
    without: tuple[Without, ...]


class Stats(Struct, frozen=True, kw_only=True):
    version: int = STATS_VERSION
    repositories: tuple[str, ...]
    runs: int
    decided: int
    confirmed: int
    missed_by_all: int
    decided_elsewhere: int
    """Decisions whose runs are not on this machine."""
    panels: tuple[PanelStats, ...]
    models: tuple[ModelStats, ...]
    overlaps: tuple[Overlap, ...]
    warnings: tuple[str, ...]
