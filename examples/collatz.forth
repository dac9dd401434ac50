\ The most steps that a Collatz sequence takes, if it starts below 300,000.
variable most

: next   dup 2 mod if 3 * 1 + else 2 / then ;
: steps  0 swap begin 1 over < while next swap 1 + swap repeat drop ;
: keep   dup most @ < if drop else most ! then ;

1 begin dup 300000 < while dup steps keep 1 + repeat
most @ .
