"""The tag under which each kind of object is stored. A class may be renamed; its tag may not."""

from __future__ import annotations

from conation.actions.deeds import Deed, Objection
from conation.actions.signature import Argument, Signature
from conation.execution.intentions import Wait
from conation.execution.machine import Message
from conation.language.syntax import Attitude, Modality
from conation.logic.rules import Rule
from conation.runtime import commands, conversations
from conation.state.bookings import Booked
from conation.state.calls import Call, CallState
from conation.state.conversations import Told
from conation.state.goals import GoalRow, GoalState, Restraint, Slot, Way, Window
from conation.state.journal import Entry, Recipient
from conation.state.ledger import Posting, Reservation, Stock
from conation.state.norms import Direction, Enacted, Episode, Given, Instance, NormState, Revision
from conation.state.questions import Lesson, Option, Question
from conation.state.schedules import Schedule
from conation.state.timers import Timer

STATE: dict[str, type] = {
    "Argument": Argument,
    "Attitude": Attitude,
    "Booked": Booked,
    "Call": Call,
    "CallState": CallState,
    "Deed": Deed,
    "Direction": Direction,
    "Enacted": Enacted,
    "Entry": Entry,
    "Episode": Episode,
    "Given": Given,
    "GoalRow": GoalRow,
    "GoalState": GoalState,
    "Instance": Instance,
    "Lesson": Lesson,
    "Message": Message,
    "Modality": Modality,
    "NormState": NormState,
    "Objection": Objection,
    "Option": Option,
    "Posting": Posting,
    "Question": Question,
    "Recipient": Recipient,
    "Reservation": Reservation,
    "Restraint": Restraint,
    "Revision": Revision,
    "Rule": Rule,
    "Schedule": Schedule,
    "Signature": Signature,
    "Slot": Slot,
    "Stock": Stock,
    "Timer": Timer,
    "Told": Told,
    "Wait": Wait,
    "Way": Way,
    "Window": Window,
}
COMMANDS: dict[str, type] = {
    "accept": commands.Accept,
    "achieve": commands.Achieve,
    "add_motive": commands.AddMotive,
    "remove_motive": commands.RemoveMotive,
    "set_character": commands.SetCharacter,
    "add_plan": commands.AddPlan,
    "advise": commands.Advise,
    "answer": commands.Answer,
    "cancel": commands.Cancel,
    "cancel_schedule": commands.CancelSchedule,
    "correct": commands.Correct,
    "delegate": commands.Delegate,
    "bookmark": conversations.Bookmark,
    "end_call": conversations.EndCall,
    "tell_in": conversations.TellIn,
    "untell_in": conversations.UntellIn,
    "enact": commands.Enact,
    "free": commands.Free,
    "Message": Message,
    "receive": commands.Receive,
    "repeal": commands.Repeal,
    "resume": commands.Resume,
    "set_busy": commands.SetBusy,
    "set_resource": commands.SetResource,
    "suspend": commands.Suspend,
    "tell": commands.Tell,
    "unlearn": commands.Unlearn,
    "untell": commands.Untell,
}
