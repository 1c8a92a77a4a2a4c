"""The commands, and what `rsv --help` says of each."""

# Each is a module here with `add_arguments(parser)` and `run(args)`, imported only when it is asked for.
JOBS = {
    "make vectors": {
        "demo": "train on English that is already on this machine, and show neighbours",
        "train": "turn a corpus into word vectors",
        "update": "add text to a run",
        "merge": "join runs that were made apart",
    },
    "look at a model": {
        "info": "describe a run",
        "neighbors": "show the words nearest to a word",
        "analogy": "A is to B as C is to what?",
        "explain": "show the contexts that define a word, or make two words similar",
        "phrases": "list the phrases that a model joins, with their scores",
        "report": "write a page about a run",
        "evaluate": "score vectors on similarity, analogy, tagging and parsing",
    },
    "study how words are used": {
        "examples": "show the sentences that are most typical of a word",
        "change": "find and test the words whose use differs between periods or groups",
        "similarity": "give two words' similarity with an interval, by group",
        "axis": "place words between two poles, such as poor and rich, by group",
        "weat": "measure the association of word lists (WEAT), by group",
        "compare": "find the words whose use differs most between two runs",
    },
    "put a model to use": {
        "encode": "write a vector for each document of a corpus",
        "embed": "give a new word a vector from a few sentences",
        "export": "write vectors, vocabulary or counts for other programs",
        "slim": "remove everything from a run but its model",
        "tailor": "learn small embeddings for a relation such as noun-adjective",
        "predict": "show a tailored model's likely partners for a word",
    },
    "prepare a job": {
        "tokenize": "print the tokens that train would count",
        "contexts": "compare kinds of context by their entropy",
        "compile": "compile the kernels now, so that no later job waits for that",
    },
}
COMMANDS = {name: about for commands in JOBS.values() for name, about in commands.items()}
