// An assistant that runs a household for as long as it is left running.

resource funds = 400 every month.
resource diary calendar hours weekdays "09:00-17:00".

task settle(rent) every month on 1 at "08:00" missed all priority 4.
task settle(shop) every saturday at "10:00" within 1 day priority 1.
task remind every weekday at "09:00" missed skip.
task haircut every 8 weeks on monday at "08:00".
task settle(gift) from "2027-03-28T12:00" priority 2.
task settle(flight) from "2027-07-01T12:00" priority 3.
task settle(hotel) needs settle(flight) priority 3.

advice dear: confirm do pay(_, Amount) when Amount > 100.

price(rent, 100). price(shop, 70). price(gift, 60). price(flight, 120). price(hotel, 90).

@paying[cost(funds, Price)]
+!settle(Bill) : price(Bill, Price) <- pay(Bill, Price).

+!remind <- say("Take your pills.").

@visit[books(diary, Start, minutes(30))]
+!haircut <- book(barber, Start).

say settle(Bill): "the {Bill} bill".
say remind: "the reminder about pills".
say haircut: "a haircut".
say paying: "a payment". say visit: "a visit".
say pay(Bill, Amount): "paying {Amount} for the {Bill}".
say dear: "your wish to be asked above 100".
