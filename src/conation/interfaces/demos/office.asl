// A morning's work for an assistant: interviews to arrange, things to buy, and a trip to book.

resource diary calendar.
resource funds = 3000.

advice one_trip: never adopt attend(_) with attend(_) within 90 days.
advice by_email: prefer use invite(email).
advice home_carrier: prefer use fly(Carrier) when us_carrier(Carrier).

task interview(alice).
task interview(bob).
task interview(carol).
task buy(book).
task buy(laptop).
task attend(aaai) value 2.
task attend(aamas) value 3.

at_nine(alice). at_nine(bob).
price(laptop, 1500). price(book, 40). in_stock(laptop).
fare(klm, 600). fare(delta, 700). us_carrier(delta).

@nine[books(diary, "2099-01-05T09:00", hours(1))]
+!interview(Who) : at_nine(Who) <- !invite(Who, "2099-01-05T09:00").

@any_time[books(diary, Start, hours(1)), between("2099-01-05T10:00", "2099-01-05T17:00")]
+!interview(Who) : not at_nine(Who) <- !invite(Who, Start).

@invite(phone)
+!invite(Who, Time) <- .print("phoned ", Who, " about ", Time).

@invite(email)
+!invite(Who, Time) <- .print("emailed ", Who, " about ", Time).

@order[cost(funds, Price)]
+!buy(Thing) : in_stock(Thing) & price(Thing, Price) <- .print("ordered the ", Thing).

@fly(Carrier)[cost(funds, Fare)]
+!attend(Event) : fare(Carrier, Fare) <- .print("booked ", Carrier, " to ", Event).

say interview(Who): "an interview with {Who}".
say buy(Thing): "buying the {Thing}".
say attend(Event): "the trip to {Event}".
say fly(Carrier): "a {Carrier} flight".
say nine: "the first hour". say any_time: "a free hour". say order: "an order".
say in_stock(Thing): "the {Thing} is in stock".
say price(Thing, Price): "the {Thing} costs {Price}".
say one_trip: "your rule of one trip in 90 days".

// The shop restocks, and the user forgets the first laptop.
!story.
+!story <- .wait(100); +in_stock(book); .wait(100); +price(laptop, 500); .delegate(buy(laptop)).
