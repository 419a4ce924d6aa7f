// A delivery drone keeps out of a no-fly zone, until an emergency permits it.
// No emergency permits flying over the airport.

no_fly(park).
no_fly(airport).

norm zones: forbidden cross(Zone) when no_fly(Zone).
norm rescue: permitted cross(park) when emergency(_) despite zones.
norm respond: obliged deliver(defibrillator) when emergency(_) within 10 minutes.

task deliver(parcel).

@over_the_airport[takes(minutes(4))]
+!deliver(Load) <- !cross(airport); .print("delivered the ", Load).
@over_the_park[takes(minutes(6))]
+!deliver(Load) <- !cross(park); .print("delivered the ", Load).
@along_the_river[takes(minutes(25))]
+!deliver(Load) <- !cross(river); .print("delivered the ", Load).

+!cross(Zone) <- .print("crossing the ", Zone).

say deliver(Load): "the delivery of the {Load}".
say cross(Zone): "crossing the {Zone}".
say no_fly(Zone): "the {Zone} is a no-fly zone".
say over_the_airport: "the route over the airport". say over_the_park: "the route over the park".
say along_the_river: "the route along the river".
say zones: "the rule about no-fly zones". say rescue: "the exception for rescues". say respond: "the duty to respond".

// The world, played by a plan.
!story.
+!story <- .wait(100); +emergency(heart_attack).
