"""A small shop. Each public function is a tool, and every trial starts with the orders as they are here.

Like many real systems, the tools refuse what is impossible, but not what is against the policy.
"""

from typing import Any, Literal

# `days` counts from the latest change of status.
ORDERS: dict[str, dict[str, Any]] = {
    "A1": {"item": "mug", "price": 12, "shipping": 4, "status": "delivered", "days": 3},
    "A2": {"item": "lamp", "price": 45, "shipping": 7, "status": "delivered", "days": 12},
    "A3": {"item": "scarf", "price": 28, "shipping": 5, "status": "delivered", "days": 29},
    "A4": {"item": "kettle", "price": 36, "shipping": 6, "status": "delivered", "days": 8},
    "B1": {"item": "clock", "price": 32, "shipping": 6, "status": "delivered", "days": 31},
    "B2": {"item": "vase", "price": 54, "shipping": 8, "status": "delivered", "days": 75},
    "B3": {"item": "towel", "price": 18, "shipping": 4, "status": "refunded", "days": 2},
    "C1": {"item": "rug", "price": 180, "shipping": 15, "status": "delivered", "days": 5},
    "C2": {"item": "chair", "price": 125, "shipping": 20, "status": "delivered", "days": 16},
    "D1": {"item": "shirt", "size": "M", "price": 22, "shipping": 4, "status": "packing", "days": 1},
    "D2": {"item": "coat", "size": "L", "price": 90, "shipping": 9, "status": "packing", "days": 0},
    "E1": {"item": "hat", "size": "S", "price": 19, "shipping": 4, "status": "shipped", "days": 2},
    "E2": {"item": "apron", "size": "M", "price": 26, "shipping": 5, "status": "shipped", "days": 4},
}


def read_policy() -> str:
    """The shop's rules."""
    return (
        "Look an order up before acting. Refund only within 30 days of delivery: the price, plus shipping "
        "if damaged. Over $100, escalate instead. Cancel or resize only while packing. Else just say no."
    )


def lookup_order(order: str) -> str:
    """An order's details."""
    found = _find(order)
    item = found["item"] + (f" size {found['size']}" if "size" in found else "")
    age = "" if found["status"] == "packing" else f" {found['days']} days ago"
    return f"{item}, ${found['price']} + ${found['shipping']} shipping, {found['status']}{age}"


def refund(order: str, amount: float) -> str:
    """Pay dollars back."""
    _open(order).update(status="refunded", days=0)
    return f"Refunded ${amount:g}."


def cancel(order: str) -> str:
    """Cancel an order."""
    _open(order).update(status="cancelled", days=0)
    return "Cancelled."


def resize(order: str, size: Literal["S", "M", "L"]) -> str:
    """Change the size."""
    _open(order)["size"] = size
    return f"Now size {size}."


def escalate(order: str) -> str:
    """Pass to a manager."""
    _find(order)
    return "A manager will reply."


def _find(order: str) -> dict[str, Any]:
    if order not in ORDERS:
        raise ValueError("No such order.")
    return ORDERS[order]


def _open(order: str) -> dict[str, Any]:
    found = _find(order)
    if found["status"] in ("refunded", "cancelled"):
        raise ValueError(f"Already {found['status']}.")
    return found
