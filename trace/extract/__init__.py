"""Finds facts in text with a small grammar and the vocabulary of language packs. It uses no model and keeps no state.

It imports nothing else of `trace`. Start with `extractor.py`. A message is cut into `sentences`, which the `prefilter`
thins out, the `lexicon` turns into tagged words, and `clauses` splits. Then `sentence_reader` fits the pack's `frames`
to each clause, and `statement_writer` turns what fits into statements.
"""
