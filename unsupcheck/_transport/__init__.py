"""How the runner reaches a subject: `call(function, arguments) -> reply`, in a worker or in this process."""

from unsupcheck._transport.interface import Hello, Reply, Signature, Source, Transport, builtin_names
from unsupcheck._transport.local import InProcess
from unsupcheck._transport.remote import connect
from unsupcheck._transport.sources import load

__all__ = [
    "Hello",
    "InProcess",
    "Reply",
    "Signature",
    "Source",
    "Transport",
    "builtin_names",
    "connect",
    "load",
]
