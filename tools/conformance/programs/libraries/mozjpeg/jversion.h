#define JVERSION "4"
#define JCOPYRIGHT "see mozjpeg's licence"
#define JCOPYRIGHT_SHORT JCOPYRIGHT
