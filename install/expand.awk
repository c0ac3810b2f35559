# Makes the install script from gpujoin.sql.in.
#
# The lines between "--# for each id type" and "--# end" are written once for each type that ids
# can come back as. Other lines that begin with "--#" are comments on the template.
#
# A call picks its overload with id_type. The bigint form has that argument last, with a default,
# and the others require it. The text form declares it as name, so that a metric given by position
# does not match it.

function overload(id, first, last,    copy) {
	copy = block
	gsub(/@ID@/, id, copy)
	gsub(/@ID_TYPE_FIRST@/, first, copy)
	gsub(/@ID_TYPE_LAST@/, last, copy)
	printf "%s", copy
}

BEGIN { print "-- Generated from gpujoin.sql.in by \"make install-script\"." }

/^--# for each id type$/ { collecting = 1; block = ""; next }

/^--# end$/ {
	overload("bigint", "", ",\n\tid_type bigint DEFAULT NULL")
	overload("uuid", " id_type uuid,", "")
	overload("text", " id_type name,", "")
	collecting = 0
	next
}

/^--#/ { next }

collecting { block = block $0 "\n"; next }

{ print }
