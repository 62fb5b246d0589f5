from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdvmd.dsp.bearings import CATALOGUE, FaultOrders, catalogue_orders
from qdvmd.errors import InputError


@pytest.mark.parametrize(
    ("name", "published"),
    [("6205", (3.5848, 5.4152, 4.7135, 0.3983)), ("6203", (3.0530, 4.9469, 3.9874, 0.3817))],
)
def test_catalogue_matches_the_published_orders(name, published):
    assert astuple(catalogue_orders(name)) == pytest.approx(published, abs=4e-4)


def test_contact_angle_gives_the_published_frequencies():
    orders = catalogue_orders("Rexnord ZA 2115")
    assert (orders.outer * 2000 / 60, orders.inner * 2000 / 60) == pytest.approx((236, 297), abs=0.5)


@pytest.mark.parametrize("name", ["SKF 6205-2RS", "6205zz", "skf6205", "6205-2RS JEM", "62052RS", " 6205/C3"])
def test_maker_and_suffix_are_ignored(name):
    assert catalogue_orders(name) == CATALOGUE["6205"]


@pytest.mark.parametrize("name", ["", "6206", "16205", "62052", "6205 or 6203"])
def test_an_unknown_bearing_is_told_the_choices(name):
    with pytest.raises(InputError, match=r"bearing: .*6203, 6205"):
        catalogue_orders(name)


def test_cage_is_derived_only_where_it_can_be_and_is_missing():
    assert FaultOrders(outer=3.0, inner=5.0).cage == 0.375
    assert FaultOrders(outer=3.0, inner=5.0, cage=0.4).cage == 0.4
    assert FaultOrders(outer=3.0).cage is None


@pytest.mark.parametrize(
    "orders",
    [{}, {"outer": 0}, {"inner": float("nan")}, {"ball": 1e4}, {"cage": 11.9}, {"outer": 5.4, "inner": 3.6}],
)
def test_impossible_orders_are_refused(orders):
    with pytest.raises(InputError, match="orders: "):
        FaultOrders(**orders)


@pytest.mark.parametrize(
    ("field", "value"),
    [("elements", 2), ("elements", 8.5), ("element_diameter", 40), ("contact_angle_deg", 90)],
)
def test_impossible_geometry_is_refused(field, value):
    with pytest.raises(InputError, match=f"{field}: "):
        FaultOrders.from_geometry(**{"elements": 9, "element_diameter": 8, "pitch_diameter": 39, field: value})


@given(st.integers(5, 40), st.floats(0.03, 0.4), st.floats(0, 60))
def test_race_orders_add_up_to_the_number_of_elements(elements, diameter, angle_deg):
    orders = FaultOrders.from_geometry(
        elements=elements, element_diameter=diameter, pitch_diameter=1, contact_angle_deg=angle_deg
    )
    assert orders.outer + orders.inner == pytest.approx(elements)
    assert orders.cage * elements == pytest.approx(orders.outer)
