"""What is said at one table, and the calls of models that were made there."""

from tabletop.play.remarks import Remark, Speech
from tabletop.play.turn import Turn


class Talk:
    """One game's talk.

    Attributes:
        speeches: What players have said. Bots find these among their events.
        remarks: The words and the calls that came with each move, for records and transcripts.
    """

    def __init__(self, keeps_remarks: bool, keeps_prompts: bool) -> None:
        self.speeches: list[Speech] = []
        self.remarks: list[Remark] = []
        self._keeps_remarks = keeps_remarks
        self._keeps_prompts = keeps_prompts

    def add_speech(self, speech: Speech, step: int) -> None:
        """Take down words that came with no `Turn`, such as those of a saved game."""
        self.speeches.append(speech)
        if self._keeps_remarks:
            self.remarks.append(Remark(step, speech.seat, speech.words, calls=(), is_fallback=False))

    def add(self, turn: Turn, step: int, is_fallback: bool) -> None:
        """Take down what a player said and called during its turn, which was the game's decision number `step`."""
        if turn.words:
            self.speeches.append(Speech(turn.event_count, turn.seat, turn.words))
        if not self._keeps_remarks or not (turn.words or turn.calls or is_fallback):
            return
        calls = turn.calls
        if not self._keeps_prompts:  # they are most of the size
            calls = [call._replace(prompt="", reasoning=None) for call in calls]
        self.remarks.append(Remark(step, turn.seat, turn.words, calls, is_fallback))
