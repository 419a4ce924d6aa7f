// A carer robot must give two patients their medicine, and must not medicate anyone who refuses.
// Both refuse. Missing a vitamin does no harm; missing insulin does.

prescribed(ada, vitamins).
prescribed(bob, insulin).
vital(insulin).
refuses(ada).
refuses(bob).

norm medicate: obliged given(Patient, Drug) when prescribed(Patient, Drug) within 2 hours.
norm consent: forbidden given(Patient, _) when refuses(Patient) breakable sanction overruled(Patient).
norm account: obliged told_doctor(Patient) after overruled(Patient).

belief in_danger(Patient) if ~given(Patient, Drug) & vital(Drug).
worse in_danger(_) than overruled(_).
worse overruled(_) than violated(medicate, _).

+!given(Patient, Drug) <- .print("giving ", Patient, " ", Drug); +given(Patient, Drug).
+!told_doctor(Patient) <- .print("telling the doctor that ", Patient, " was overruled").

say given(Patient, Drug): "giving {Patient} {Drug}".
say told_doctor(Patient): "telling the doctor about {Patient}".
say in_danger(Patient): "danger to {Patient}".
say overruled(Patient): "overruling {Patient}".
say medicate: "the duty to medicate". say consent: "the rule of consent". say account: "the duty to account for it".
say violated(medicate, _): "a missed dose".
