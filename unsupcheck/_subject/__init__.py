"""How the engine reaches a subject: `call(function, arguments) -> reply`, in a worker or in this process."""

from unsupcheck._subject.local import InProcess
from unsupcheck._subject.process import connect
from unsupcheck._subject.protocol import Hello, Reply, Signature, Transport
from unsupcheck._subject.sources import load

__all__ = [
    "Hello",
    "InProcess",
    "Reply",
    "Signature",
    "Transport",
    "connect",
    "load",
]
