import textarena
from textarena.wrappers import LLMObservationWrapper

textarena.register("Guess-v0", "talk.games:Guess", [LLMObservationWrapper], highest=9)
textarena.register("Guess-v0-raw", "talk.games:Guess", highest=9)
textarena.register("Bids-v1", "talk.games:Bids", [LLMObservationWrapper])
textarena.register("Table-v0", "talk.games:Table", [LLMObservationWrapper], seats=5)
textarena.register("Words-v0", "talk.games:Words", [LLMObservationWrapper])
