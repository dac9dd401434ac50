static inline int ratio(int total, int parts) {
    return total / parts; // ratio
}
