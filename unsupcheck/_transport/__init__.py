"""How the engine reaches a subject: `call(function, arguments) -> reply`, in a worker or in this process."""

from unsupcheck._transport.interface import Hello, Reply, Signature, Transport
from unsupcheck._transport.local import InProcess
from unsupcheck._transport.remote import connect
from unsupcheck._transport.sources import load

__all__ = [
    "Hello",
    "InProcess",
    "Reply",
    "Signature",
    "Transport",
    "connect",
    "load",
]
