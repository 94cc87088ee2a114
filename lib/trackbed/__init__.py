"""Find where the ground under a railway has moved, from what trains already measure."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# Public name -> its module. Names load on first use, so a command pays only for what it runs.
_HOMES = {
    "Case": "simulator.cases",
    "Dip": "simulator.roughness",
    "InputError": "errors",
    "identify": "identify",
    "Deformation": "simulator.deformations",
    "Instrument": "simulator.instrument",
    "simulate_line": "simulator.line",
    "cut_windows": "models.windows",
    "build_cnn": "models.cnn",
    "train_cnn": "models.cnn",
    "build_gru": "models.gru",
    "train_network": "models.gru",
    "paper_b_dataset": "models.gru_data",
    "record_cases": "models.gru_data",
    "field_dataset": "models.gru_field",
    "paper_b_roughness": "simulator.cases",
    "Track": "simulator.track",
    "Vehicle": "simulator.vehicle",
    "paper_b_cases": "simulator.cases",
    "simulate": "simulator.run",
    "simulate_many": "simulator.cases",
    "fra6_roughness": "simulator.roughness",
    "calibrate": "calibrate",
    "simulate_inspection_car": "simulator.inspection_car",
    "estimate_settlement": "settlement",
    "ride_over": "simulator.ride",
    "simulate_ride": "simulator.ride",
    "Ledger": "records",
    "Level": "records",
    "Ride": "records",
    "read_ledger": "io.ledger",
    "read_level": "io.level",
    "read_ride": "io.ride",
    "read_runs": "io.runs",
    "align": "align",
    "evolve": "evolve",
}
__all__ = sorted(_HOMES)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'trackbed' has no attribute {name!r}")
        return getattr(import_module(f"trackbed.{_HOMES[name]}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module `trackbed.identify` must not hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return __all__


sys.modules[__name__].__class__ = _Package
