define i32 @visible() {
  ret i32 7
}
