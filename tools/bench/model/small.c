/* Its raw IR is about 50 lines, so optimizing it measures little but starting up. */
long distance(long x, long y) { return x > y ? x - y : y - x; }
