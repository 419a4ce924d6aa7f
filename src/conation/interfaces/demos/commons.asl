// A fisher on a lake that all share. Each season it chooses between a fair catch and a greedy one, and its character
// decides: a social one puts duty first, a selfish one its desire, and a stable one its habit.
// A fine cools the desire for five seasons, and ends the habit.

obligation fair when season(_).
desire ~fair when season(S) & not (fined(F) & F < S & S < F + 6).
intention ~fair when season(S) & not (fined(F) & F < S).

+!fair <- fish(1).
+!~fair <- fish(3).

+fine : season(S) <- +fined(S).
