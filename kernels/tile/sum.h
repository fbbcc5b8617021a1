// The type that products are summed in. The host defines SUM_IS_INT for integer operands.
#include "common/storage.h"

#if SUM_IS_INT
#define SUM int
#define TO_SUM(type, bits) ((int)(bits))
#else
#define SUM REAL
#define TO_SUM(type, bits) DECODE(type, bits)
#endif
typedef SUM sum;
typedef PASTE(SUM, 4) sum4;
