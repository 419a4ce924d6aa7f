// A fisher on a lake that all share. Each season it chooses between a fair catch and a greedy one, and its character
// decides: a social one puts duty first, a selfish one its desire, and a stable one its habit before its desire.

obligation fair when season(_).
desire ~fair when season(S) & not (fined(F) & S < F + 6).
intention ~fair when season(S) & greedy_in(S - 1) & not fined(S - 1).

+!fair <- fish(1).
+!~fair : season(S) <- fish(3); -+greedy_in(S).

+fine : season(S) <- -+fined(S).
