"""Slab track: a rail beam on fasteners, over a slab beam on an elastic foundation."""

from dataclasses import dataclass

from trackbed.validation import require_physical


@dataclass(frozen=True)
class Track:
    """Both rails taken together, from chainage 0 to `length_m`. Paper B gives no values: these are assumed.

    Fastener values are for a pair, and the foundation's for a metre of track.
    """

    length_m: float = 320.0
    rail_modulus_Pa: float = 2.059e11
    rail_inertia_m4: float = 6.434e-5
    rail_kg_m: float = 121.28
    fastener_spacing_m: float = 0.625
    fastener_stiffness_N_m: float = 8e7
    fastener_damping_N_s_m: float = 1e5
    slab_bending_N_m2: float = 2.9e8
    slab_kg_m: float = 2_200.0
    foundation_stiffness_N_m2: float = 2.5e8
    foundation_damping_N_s_m2: float = 2.5e5

    def __post_init__(self) -> None:
        require_physical(self)

    @property
    def rail_bending_N_m2(self) -> float:
        return self.rail_modulus_Pa * self.rail_inertia_m4

    @property
    def fasteners(self) -> int:
        return round(self.length_m / self.fastener_spacing_m)

    @property
    def modulus_N_m2(self) -> float:
        """The stiffness of a metre of fasteners and foundation, one on the other."""
        return 1 / (
            self.fastener_spacing_m / self.fastener_stiffness_N_m + 1 / self.foundation_stiffness_N_m2
        )

    @property
    def reach_m(self) -> float:
        """A bound on the distance in which the deflection under a load falls by the factor e."""
        return (4 * (self.rail_bending_N_m2 + self.slab_bending_N_m2) / self.modulus_N_m2) ** 0.25
