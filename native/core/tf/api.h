// Declares the part of TensorFlow's C API that the core uses. It is bound by dlsym, so that one
// build runs on every supported release.
#pragma once

#include <cstddef>
#include <cstdint>

struct TF_CheckpointReader;
struct TF_Graph;
struct TF_ImportGraphDefOptions;
struct TF_Library;
struct TF_KernelBuilder;
struct TF_OpDefinitionBuilder;
struct TF_OpKernelConstruction;
struct TF_OpKernelContext;
struct TF_Operation;
struct TF_OperationDescription;
struct TF_Session;
struct TF_SessionOptions;
struct TF_ShapeInferenceContext;
struct TF_Status;
struct TF_Tensor;

struct TF_Buffer {
  const void* data;
  size_t length;
  void (*deallocator)(void*, size_t);
};

struct TF_Output {
  TF_Operation* oper;
  int index;
  bool operator==(const TF_Output&) const = default;
};

struct TF_Input {
  TF_Operation* oper;
  int index;
};

struct TF_TString {
  alignas(8) char cell[24];
};

// clang-format off
#define GATEWAY_TF_API(X)                                                                         \
  X(const char*, Version, ())                                                                     \
  X(TF_Status*, NewStatus, ())                                                                    \
  X(void, DeleteStatus, (TF_Status*))                                                             \
  X(int, GetCode, (const TF_Status*))                                                             \
  X(const char*, Message, (const TF_Status*))                                                     \
  X(void, SetStatus, (TF_Status*, int, const char*))                                              \
  X(TF_Buffer*, NewBuffer, ())                                                                    \
  X(void, DeleteBuffer, (TF_Buffer*))                                                             \
  X(TF_Library*, LoadLibrary, (const char*, TF_Status*))                                          \
  X(TF_Buffer, GetOpList, (TF_Library*))                                                          \
  X(TF_Buffer*, GetRegisteredKernelsForOp, (const char*, TF_Status*))                             \
  X(TF_Graph*, NewGraph, ())                                                                      \
  X(void, DeleteGraph, (TF_Graph*))                                                               \
  X(void, GraphGetOpDef, (TF_Graph*, const char*, TF_Buffer*, TF_Status*))                        \
  X(TF_Operation*, GraphOperationByName, (TF_Graph*, const char*))                                \
  X(int, GraphGetTensorNumDims, (TF_Graph*, TF_Output, TF_Status*))                               \
  X(void, GraphGetTensorShape, (TF_Graph*, TF_Output, int64_t*, int, TF_Status*))                 \
  X(TF_OperationDescription*, NewOperation, (TF_Graph*, const char*, const char*))                \
  X(void, AddInput, (TF_OperationDescription*, TF_Output))                                        \
  X(void, AddInputList, (TF_OperationDescription*, const TF_Output*, int))                        \
  X(void, AddControlInput, (TF_OperationDescription*, TF_Operation*))                             \
  X(void, SetAttrType, (TF_OperationDescription*, const char*, int))                              \
  X(void, SetAttrTypeList, (TF_OperationDescription*, const char*, const int*, int))              \
  X(TF_Operation*, FinishOperation, (TF_OperationDescription*, TF_Status*))                       \
  X(const char*, OperationOpType, (TF_Operation*))                                                \
  X(int, OperationNumOutputs, (TF_Operation*))                                                    \
  X(int, OperationOutputType, (TF_Output))                                                        \
  X(const char*, OperationName, (TF_Operation*)) \
  X(int, OperationNumInputs, (TF_Operation*)) \
  X(TF_Output, OperationInput, (TF_Input)) \
  X(int, OperationGetControlInputs, (TF_Operation*, TF_Operation**, int)) \
  X(int, OperationNumControlInputs, (TF_Operation*))                                              \
  X(int, OperationOutputNumConsumers, (TF_Output))                                                \
  X(int, OperationOutputConsumers, (TF_Output, TF_Input*, int))                                   \
  X(TF_ImportGraphDefOptions*, NewImportGraphDefOptions, ())                                      \
  X(void, DeleteImportGraphDefOptions, (TF_ImportGraphDefOptions*))                               \
  X(void, ImportGraphDefOptionsAddInputMapping,                                                   \
    (TF_ImportGraphDefOptions*, const char*, int, TF_Output))                                     \
  X(void, GraphImportGraphDef,                                                                    \
    (TF_Graph*, const TF_Buffer*, const TF_ImportGraphDefOptions*, TF_Status*))                   \
  X(TF_SessionOptions*, NewSessionOptions, ())                                                    \
  X(void, SetRequireShapeInferenceFns, (TF_Graph*, bool))                                         \
  X(void, DeleteSessionOptions, (TF_SessionOptions*))                                             \
  X(void, SetConfig, (TF_SessionOptions*, const void*, size_t, TF_Status*))                       \
  X(TF_Session*, NewSession, (TF_Graph*, const TF_SessionOptions*, TF_Status*))                   \
  X(TF_Session*, LoadSessionFromSavedModel,                                                       \
    (const TF_SessionOptions*, const TF_Buffer*, const char*, const char* const*, int, TF_Graph*, \
     TF_Buffer*, TF_Status*))                                                                     \
  X(void, SessionRun,                                                                             \
    (TF_Session*, const TF_Buffer*, const TF_Output*, TF_Tensor* const*, int, const TF_Output*,   \
     TF_Tensor**, int, const TF_Operation* const*, int, TF_Buffer*, TF_Status*))                  \
  X(void, CloseSession, (TF_Session*, TF_Status*))                                                \
  X(void, DeleteSession, (TF_Session*, TF_Status*))                                               \
  X(TF_Tensor*, NewTensor,                                                                        \
    (int, const int64_t*, int, void*, size_t, void (*)(void*, size_t, void*), void*))             \
  X(void, DeleteTensor, (TF_Tensor*))                                                             \
  X(int, TensorType, (const TF_Tensor*))                                                          \
  X(int, NumDims, (const TF_Tensor*))                                                             \
  X(int64_t, Dim, (const TF_Tensor*, int))                                                        \
  X(int64_t, TensorElementCount, (const TF_Tensor*))                                              \
  X(void*, TensorData, (const TF_Tensor*))                                                        \
  X(void, StringInit, (TF_TString*))                                                              \
  X(void, StringCopy, (TF_TString*, const char*, size_t))                                         \
  X(void, StringDealloc, (TF_TString*))                                                           \
  X(const char*, StringGetDataPointer, (const TF_TString*))                                       \
  X(size_t, StringGetSize, (const TF_TString*))                                                   \
  X(TF_OpDefinitionBuilder*, NewOpDefinitionBuilder, (const char*))                               \
  X(void, OpDefinitionBuilderAddAttr, (TF_OpDefinitionBuilder*, const char*))                     \
  X(void, OpDefinitionBuilderAddInput, (TF_OpDefinitionBuilder*, const char*))                    \
  X(void, OpDefinitionBuilderAddOutput, (TF_OpDefinitionBuilder*, const char*))                   \
  X(void, OpDefinitionBuilderSetShapeInferenceFunction,                                           \
    (TF_OpDefinitionBuilder*, void (*)(TF_ShapeInferenceContext*, TF_Status*)))                   \
  X(void, ShapeInferenceContextSetUnknownShape, (TF_ShapeInferenceContext*, TF_Status*))          \
  X(void, RegisterOpDefinition, (TF_OpDefinitionBuilder*, TF_Status*))                            \
  X(TF_KernelBuilder*, NewKernelBuilder,                                                          \
    (const char*, const char*, void* (*)(TF_OpKernelConstruction*),                               \
     void (*)(void*, TF_OpKernelContext*), void (*)(void*)))                                      \
  X(void, RegisterKernelBuilder, (const char*, TF_KernelBuilder*, TF_Status*))                    \
  X(void, OpKernelConstruction_GetAttrInt64,                                                      \
    (TF_OpKernelConstruction*, const char*, int64_t*, TF_Status*))                                \
  X(void, OpKernelConstruction_Failure, (TF_OpKernelConstruction*, TF_Status*))                   \
  X(void, OpKernelContext_Failure, (TF_OpKernelContext*, TF_Status*))                             \
  X(int, NumInputs, (TF_OpKernelContext*))                                                        \
  X(void, GetInput, (TF_OpKernelContext*, int, TF_Tensor**, TF_Status*))                          \
  X(void, SetOutput, (TF_OpKernelContext*, int, const TF_Tensor*, TF_Status*))                    \
  X(TF_CheckpointReader*, NewCheckpointReader, (const char*, TF_Status*))                         \
  X(void, DeleteCheckpointReader, (TF_CheckpointReader*))                                         \
  X(int, CheckpointReaderSize, (TF_CheckpointReader*))                                            \
  X(const char*, CheckpointReaderGetVariable, (TF_CheckpointReader*, int))                        \
  X(int, CheckpointReaderGetVariableDataType, (TF_CheckpointReader*, const char*))                \
  X(TF_Tensor*, CheckpointReaderGetTensor, (TF_CheckpointReader*, const char*, TF_Status*))
// clang-format on

namespace gateway {

// Has a pointer to each of those functions, under its name without "TF_".
struct TfApi {
#define GATEWAY_DECLARE(result, name, parameters) result(*name) parameters;
  GATEWAY_TF_API(GATEWAY_DECLARE)
#undef GATEWAY_DECLARE
};

// open_runtime fills this once, and it is only read from then on.
extern TfApi tf;

}  // namespace gateway
