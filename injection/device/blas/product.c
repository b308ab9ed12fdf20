#include "injection/device/blas/product.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* ---- Elements ---- */

/* Both have 16 bits. */
enum { HALF_FRACTION_BITS = 10, BFLOAT_FRACTION_BITS = 7, SIGN_BIT = 0x8000 };

static int exponent_bias(int fraction_bits)
{
    return (1 << (14 - fraction_bits)) - 1;
}

static unsigned infinity_bits(int fraction_bits)
{
    return (SIGN_BIT - 1) >> fraction_bits << fraction_bits;
}

static double widen(uint16_t bits, int fraction_bits)
{
    unsigned magnitude = bits & ~SIGN_BIT;
    int exponent = MAX((int)magnitude >> fraction_bits, 1);
    double value = ldexp(magnitude - ((exponent - 1) << fraction_bits),
                         exponent - exponent_bias(fraction_bits) - fraction_bits);

    if (magnitude >= infinity_bits(fraction_bits))
        value = magnitude == infinity_bits(fraction_bits) ? INFINITY : NAN;
    return bits & SIGN_BIT ? -value : value;
}

static uint16_t narrow(double value, int fraction_bits)
{
    unsigned sign = signbit(value) ? SIGN_BIT : 0;
    int bias = exponent_bias(fraction_bits);

    if (!isfinite(value))
        return isnan(value) ? SIGN_BIT - 1 : sign | infinity_bits(fraction_bits);

    int exponent = MAX(ilogb(value), 1 - bias);
    /* A significand that rounds up to the next power of two carries into the exponent. */
    unsigned significand = nearbyint(ldexp(fabs(value), fraction_bits - exponent));
    unsigned magnitude = ((unsigned)(exponent + bias - 1) << fraction_bits) + significand;

    return sign | MIN(magnitude, infinity_bits(fraction_bits));
}

size_t element_bytes(cudaDataType type)
{
    static const uint8_t sizes[] = {
        [CUDA_R_8I] = 1,  [CUDA_R_16F] = 2, [CUDA_R_16BF] = 2, [CUDA_R_32I] = 4,
        [CUDA_R_32F] = 4, [CUDA_R_64F] = 8, [CUDA_C_32F] = 8,  [CUDA_C_64F] = 16,
    };

    return (unsigned)type < COUNT_OF(sizes) ? sizes[type] : 0;
}

bool element_is_complex(cudaDataType type)
{
    return type == CUDA_C_32F || type == CUDA_C_64F;
}

double complex element_load(const void *data, cudaDataType type, size_t index)
{
    switch (type) {
    case CUDA_R_8I:
        return ((const int8_t *)data)[index];
    case CUDA_R_32I:
        return ((const int32_t *)data)[index];
    case CUDA_R_16F:
        return widen(((const uint16_t *)data)[index], HALF_FRACTION_BITS);
    case CUDA_R_16BF:
        return widen(((const uint16_t *)data)[index], BFLOAT_FRACTION_BITS);
    case CUDA_R_32F:
        return ((const float *)data)[index];
    case CUDA_R_64F:
        return ((const double *)data)[index];
    case CUDA_C_32F:
        return ((const float complex *)data)[index];
    default:
        return ((const double complex *)data)[index];
    }
}

static void element_store(void *data, cudaDataType type, size_t index, double complex value)
{
    switch (type) {
    case CUDA_R_8I:
        ((int8_t *)data)[index] = (int8_t)llrint(creal(value));
        break;
    case CUDA_R_32I:
        ((int32_t *)data)[index] = (int32_t)llrint(creal(value));
        break;
    case CUDA_R_16F:
        ((uint16_t *)data)[index] = narrow(creal(value), HALF_FRACTION_BITS);
        break;
    case CUDA_R_16BF:
        ((uint16_t *)data)[index] = narrow(creal(value), BFLOAT_FRACTION_BITS);
        break;
    case CUDA_R_32F:
        ((float *)data)[index] = (float)creal(value);
        break;
    case CUDA_R_64F:
        ((double *)data)[index] = creal(value);
        break;
    case CUDA_C_32F:
        ((float complex *)data)[index] = (float complex)value;
        break;
    default:
        ((double complex *)data)[index] = value;
    }
}

/* ---- Products ---- */

enum { LANES = 8 };

/* The rows of op(A), or the columns of op(B), each padded with zeros to a multiple of LANES. */
struct lines {
    double *real, *imaginary; /* the second is NULL for a real type */
    size_t length;
};

static bool lines_allocate(struct lines *lines, const struct matrix *matrix, int count, int k)
{
    size_t length = ROUND_UP((size_t)k, LANES), part = length * count;
    bool is_complex = element_is_complex(matrix->type);
    double *parts = calloc((is_complex ? 2 * part : part) + 1, sizeof *parts);

    *lines = (struct lines){parts, parts && is_complex ? parts + part : NULL, length};
    return parts != NULL;
}

static void lines_fill(struct lines *lines, const struct matrix *matrix, int batch, int count,
                       int k, bool are_stored_columns)
{
    size_t line_stride = are_stored_columns ? matrix->column_stride : 1;
    size_t element_stride = are_stored_columns ? 1 : matrix->column_stride;
    double sign = matrix->operation == OPERATION_CONJUGATE_TRANSPOSE ? -1 : 1;

    for (int line = 0; line < count; line++) {
        for (int i = 0; i < k; i++) {
            double complex value = element_load(matrix->data, matrix->type,
                                                batch * matrix->batch_stride + line * line_stride +
                                                    i * element_stride);

            lines->real[line * lines->length + i] = creal(value);
            if (lines->imaginary)
                lines->imaginary[line * lines->length + i] = sign * cimag(value);
        }
    }
}

/* Separate sums let the compiler use vectors. */
static double dot(const double *a, const double *b, size_t length)
{
    double sums[LANES] = {0}, total = 0;

    for (size_t i = 0; i < length; i += LANES)
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (size_t lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

static double complex scaled_dot(double complex scale, const struct lines *rows, size_t row,
                                 const struct lines *columns, size_t column)
{
    size_t length = rows->length, a = row * length, b = column * length;
    double real = dot(rows->real + a, columns->real + b, length);

    if (!rows->imaginary || !columns->imaginary)
        return creal(scale) * real;
    return scale * CMPLX(real - dot(rows->imaginary + a, columns->imaginary + b, length),
                         dot(rows->real + a, columns->imaginary + b, length) +
                             dot(rows->imaginary + a, columns->real + b, length));
}

static void compute_batch(const struct product *product, int batch, const struct lines *rows,
                          const struct lines *columns)
{
    enum { ROWS_IN_CACHE = 16 };
    const struct matrix *c = &product->c;

    for (int first = 0; first < product->m; first += ROWS_IN_CACHE) {
        for (int column = 0; column < product->n; column++) {
            for (int row = first; row < product->m && row - first < ROWS_IN_CACHE; row++) {
                size_t index = batch * c->batch_stride + (size_t)column * c->column_stride + row;
                double complex value = scaled_dot(product->alpha, rows, row, columns, column);

                /* With a beta of 0, C may hold anything, NaN included. */
                if (product->beta != 0)
                    value += product->beta * element_load(c->data, c->type, index);
                element_store((void *)c->data, c->type, index, value);
            }
        }
    }
}

bool product_compute(const struct product *product)
{
    int k = product->alpha == 0 ? 0 : product->k;
    struct lines rows = {0}, columns = {0};
    bool ok = lines_allocate(&rows, &product->a, product->m, k) &&
              lines_allocate(&columns, &product->b, product->n, k);

    for (int batch = 0; ok && batch < product->batches; batch++) {
        lines_fill(&rows, &product->a, batch, product->m, k,
                   product->a.operation != OPERATION_NONE);
        lines_fill(&columns, &product->b, batch, product->n, k,
                   product->b.operation == OPERATION_NONE);
        compute_batch(product, batch, &rows, &columns);
    }
    free(rows.real);
    free(columns.real);
    return ok;
}
