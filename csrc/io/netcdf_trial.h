#pragma once

// HDF5 crashes, or never returns, on some damage to a file's metadata. This reads that metadata in a process of its
// own, and gives the netCDF library's status, which is NC_EHDFERR if the process died. Where no process can start, all
// files pass.
int netcdf_trial(const char *path);
