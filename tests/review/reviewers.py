"""A scripted reviewer, which is a real command."""

import shlex


class ScriptedReviewer:
    """Gives these answers in turn, and then the last one for ever. It keeps the questions."""

    def __init__(self, folder, *answers):
        self.folder = folder / "reviewer"
        self.folder.mkdir()
        for number, answer in enumerate(answers):
            (self.folder / f"answer-{number}").write_text(answer)
        self.command = (
            f"cd {shlex.quote(str(self.folder))}; n=0; until mkdir asked-$n 2>/dev/null; do n=$((n+1)); done;"
            f" cat > asked-$n/question; cat answer-$n 2>/dev/null || cat answer-{len(answers) - 1}"
        )

    @property
    def questions(self):
        count = len(list(self.folder.glob("asked-*")))
        return [(self.folder / f"asked-{number}" / "question").read_text() for number in range(count)]
