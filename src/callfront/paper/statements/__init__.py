"""A check on finite instances for each statement of the papers. These are tests: the Lean proofs are not redone."""

from callfront.paper.item import Item
from callfront.paper.statements import banks, calls, graphs, information, learning, noise, reordering, studies
from callfront.paper.statements.schedule_note import schedule_note

ITEMS: tuple[Item, ...] = (
    Item("proposition-1", "Without calls, the best success is that of a list", information.proposition_1),
    Item("theorem-2", "The least information is a list rate–distortion function", information.theorem_2),
    Item("lemma-3", "The converse for any reference prior", information.lemma_3),
    Item("theorem-4", "Calls against information", calls.theorem_4),
    Item("proposition-5", "With general acceptance sets no constant suffices", graphs.proposition_5),
    Item("proposition-6", "What interleaving saves", calls.proposition_6),
    Item("theorem-7", "With fixed sources, calling first loses nothing", reordering.theorem_7),
    Item("proposition-8", "What survives a noisy verifier", noise.proposition_8),
    Item("theorem-9", "A linear bank's exact success", banks.theorem_9),
    Item("theorem-10", "The profile from subspaces of the nuisance", banks.theorem_10),
    Item("corollary-11", "A bank's excess calls are spent on nuisance", banks.corollary_11),
    Item("corollary-12", "The price of zero error", information.corollary_12),
    Item("theorem-13", "Under noise, the order changes the information needed", noise.theorem_13),
    Item("proposition-14", "Learning a bank", learning.proposition_14),
    Item("appendix-b", "The reference law and its change of measure", information.appendix_b),
    Item("appendix-e", "Worked prices, and why a random budget is no shortcut", information.appendix_e),
    Item("appendix-g", "What calling first does not preserve", reordering.appendix_g),
    Item("appendix-i", "The codes that turn information into calls", calls.appendix_i),
    Item("appendix-k", "The steps of the noisy ordering theorem", noise.appendix_k),
    Item("appendix-n", "Relative generalized Hamming weights", banks.appendix_n),
    Item("study-i", "200 priors, 750 channels and 300 banks", studies.study_i),
    Item("study-u2-protocols", "2,000 audited protocols", studies.protocols),
    Item("study-u2-noise", "81 noise levels", noise.noise_levels),
    Item("study-u2-frontier", "960 frontier points, each solved again by U.1's dual", studies.frontier_points),
    Item("schedule-note", "The schedule note's checks on our nine oracles", schedule_note),
)
