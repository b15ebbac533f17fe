#include "compute/program.h"

#include <stdio.h>

#include "device/native.h"
#include "ranking.h"

enum { DATA_OFFSET = 64 };

ea_status ea_program_upload(ea_device *dev, const ea_program *program, ea_buffer *buffer,
                            ea_inputs *inputs, ea_error *err)
{
    if (!program->data_bytes && !program->checks)
        return EA_OK;
    EA_TRY(ea_buffer_reserve(dev, buffer, DATA_OFFSET + program->data_bytes, "captured data", err));
    inputs->fault = buffer->at;
    inputs->data = ea_buffer_at(*buffer, DATA_OFFSET);
    EA_TRY(ea_device_clear(dev, inputs->fault, sizeof *inputs->fault, err));
    return ea_device_write(dev, (void *)inputs->data, program->data, program->data_bytes, err);
}

ea_status ea_program_build(ea_device *dev, const ea_program *program, const char *file,
                           void (**entry)(void), ea_error *err)
{
    char settings[64];
    snprintf(settings, sizeof settings, "#define EA_FP64 %d\n#define EA_BRANCHES %d\n",
             program->fp64, program->branches);
    return ea_native_entry(dev, &(ea_source){file, settings, program->source, EA_EXACT}, entry,
                           err);
}

/* This unpacks the word that ea_report writes. */
ea_status ea_read_fault(ea_device *dev, const ea_inputs *inputs, bool take, ea_fault *fault,
                        ea_error *err)
{
    uint64_t word = 0;
    if (inputs->fault)
        EA_TRY(ea_device_read(dev, &word, inputs->fault, sizeof word, err));
    *fault =
        (ea_fault){word != 0, 0xffff - (int)(word >> 48), (ea_cost_bits){.bits = word << 16}.cost};
    return word && take ? ea_device_clear(dev, inputs->fault, sizeof word, err) : EA_OK;
}
