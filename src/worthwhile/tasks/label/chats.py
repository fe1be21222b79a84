"""From a source's `chat` keys to the model that is asked about the pool's rows."""

from collections.abc import Mapping

from worthwhile.core.source import Query
from worthwhile.errors import InputError, quoted
from worthwhile.io.cells import text
from worthwhile.sources.chat import ChatModel
from worthwhile.sources.prompt import Prompt
from worthwhile.tasks.label.answers import Answers
from worthwhile.tasks.pool import Pool
from worthwhile.tasks.settings import ChatKeys

SPARE_TOKENS = 48  # for a number, and for the JSON around an answer


def chat_model(
    keys: ChatKeys, pool: Pool, answers: Answers, descriptions: Mapping[str, str], place: str
) -> ChatModel:
    """The prompt's columns are checked here, and no server is contacted."""

    def column(name: str) -> str:
        found = pool.table.column(name, f"named by {place}.prompt; write a brace itself twice")
        if found == pool.known:
            raise InputError(
                f"{place}.prompt names {quoted(found)}, the column of known answers, which a "
                "source must not see."
            )
        if found in pool.pictures:
            raise InputError(f"{place}.prompt: {quoted(found)} holds pictures. It takes only text.")
        return found

    outcomes = {name: descriptions.get(name, "") for name in answers.outcomes}
    prompt = Prompt(keys.prompt, column, outcomes, f"{place}.prompt")
    columns = {name: pool.table.cells[name].tolist() for name in prompt.columns.values()}

    def cells(query: Query) -> dict[str, str]:
        if query.item is None or (row := pool.row_of(query.item)) is None:
            return {name: text(query.x.get(name)) for name in columns}
        return {name: text(own[row]) for name, own in columns.items()}

    longest = max((len(name.encode()) for name in outcomes), default=0)
    is_priced = (keys.input_price, keys.output_price) != (None, None)
    return ChatModel(
        keys.model,
        prompt,
        keys.max_tokens or longest + SPARE_TOKENS,
        (keys.input_price or 0.0, keys.output_price or 0.0) if is_priced else None,
        cells,
        lambda reply: answers.spelled(answers.read(reply, place)),
    )
