"""Requests to stop, under the name by which the studies know them."""

from mfsim.transport.signals import StopRequest, stop_requests

__all__ = ["StopRequest", "stop_requests"]
