"""The errors that users are meant to see."""


class UsageError(Exception):
    """The subject, an option or a file cannot be used. The message says why; the exit code is 2."""


class NoReading(UsageError):
    """Code without a wrapper has two readings, or none."""

    def __init__(self, subject: str, question: str, draft: str, nothing_found: bool, command: str) -> None:
        super().__init__(subject, question, draft, nothing_found, command)
        self.command = command  # which saves the draft
        self.subject, self.question, self.draft, self.nothing_found = subject, question, draft, nothing_found

    def __str__(self) -> str:
        saving = f"\n\nHere is a draft wrapper, which `{self.command}` saves:\n\n{self.draft.rstrip()}"
        return f"cannot tell how to check {self.subject}. {self.question}{saving * bool(self.draft)}"
