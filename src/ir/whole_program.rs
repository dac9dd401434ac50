//! Tells a module that shares its process with nothing but the C library.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::Module;

/// Whether the module defines `main`, and takes nothing from outside but standard functions and streams.
/// None of those calls a function by its name, or through a pointer of another convention than C's.
pub(super) fn is_whole_program(module: &Module) -> bool {
    let mut outside =
        module.symbols().iter().filter(|(_, declared)| !declared.is_defined_or_alias());
    module.find_function("main").is_some()
        && outside.all(|(_, it)| is_standard(it.name()) || it.assembly().is_some())
}

/// Whether `name` is one of the common names of the C or C++ library.
pub(crate) fn is_standard(name: &str) -> bool {
    type Words = LazyLock<FxHashSet<&'static str>>;
    static KNOWN: Words = LazyLock::new(|| NAMES.split(' ').collect());
    static KNOWN_MATHS: Words = LazyLock::new(|| MATHS.split(' ').collect());
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || KNOWN.contains(name.trim_start_matches('_').trim_end_matches("64"))
        || KNOWN_MATHS.contains(name)
        || name.strip_suffix('f').is_some_and(|stem| KNOWN_MATHS.contains(stem))
}

/// What the C library, the compiler's library and C++'s `std`, `new` and `delete` reserve.
const PREFIXES: [&str; 12] = [
    "__", "pthread_", "thrd_", "mtx_", "cnd_", "_ZSt", "_ZNSt", "_ZNKSt", "_Znw", "_Zna", "_Zdl",
    "_Zda",
];

const NAMES: &str = "\
    stdin stdout stderr printf fprintf sprintf snprintf dprintf vprintf vfprintf vsprintf vsnprintf \
    scanf fscanf sscanf puts fputs putc fputc putchar getc fgetc getchar ungetc fgets getline \
    fopen fdopen freopen fclose fflush fread fwrite fseek ftell rewind feof ferror clearerr perror \
    setbuf setvbuf remove rename tmpfile malloc calloc realloc free aligned_alloc posix_memalign \
    abort exit Exit atexit quick_exit at_quick_exit getenv qsort bsearch rand srand random srandom \
    abs labs llabs div ldiv lldiv atoi atol atoll atof strtol strtoll strtoul strtoull strtod strtof \
    memcpy memmove memset memcmp memchr bcmp bzero strlen strnlen strcpy stpcpy strncpy strcat \
    strncat strcmp strncmp strcasecmp strcoll strchr strrchr strstr strspn strcspn strpbrk strtok \
    strdup strndup strerror tolower toupper isalpha isdigit isalnum isspace isupper islower isprint \
    setjmp longjmp sigsetjmp siglongjmp signal sigaction raise time clock clock_gettime gettimeofday \
    difftime mktime gmtime localtime strftime setlocale localeconv open close read write lseek \
    mmap munmap mprotect fork waitpid getpid alarm sleep usleep nanosleep sysconf";

const MATHS: &str = "\
    sqrt cbrt hypot fabs floor ceil trunc round lround llround rint lrint llrint nearbyint roundeven \
    fmod remainder fma fmin fmax copysign frexp ldexp modf scalbn nextafter pow exp exp2 exp10 expm1 \
    log log2 log10 log1p sin cos sincos tan asin acos atan atan2 sinh cosh tanh erf tgamma lgamma";
