// Windows calls that PowerShell has no command for. Windows PowerShell 5.1 compiles C# 5.
using System;
using System.ComponentModel;
using System.Runtime.InteropServices;
using System.Text;

namespace ansible_collections.debuglab.cuda.plugins.module_utils.Native
{
    public static class Win32
    {
        private const int ProcessQueryLimitedInformation = 0x1000, TokenQuery = 0x8;
        private const int SidTypeGroup = 2, SidTypeAlias = 4, SidTypeWellKnownGroup = 5;

        [DllImport("advapi32.dll")]
        private static extern int RegQueryInfoKeyW(SafeHandle key, IntPtr keyClass, IntPtr classLength, IntPtr reserved,
            IntPtr subKeys, IntPtr maxSubKeyLength, IntPtr maxClassLength, IntPtr values, IntPtr maxNameLength,
            IntPtr maxValueLength, IntPtr securityLength, out long lastWriteTime);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode, SetLastError = true)]
        private static extern bool ConvertStringSidToSidW(string text, out IntPtr sid);

        [DllImport("advapi32.dll", CharSet = CharSet.Unicode, SetLastError = true)]
        private static extern bool LookupAccountSidW(string system, IntPtr sid, StringBuilder name, ref int nameLength,
            StringBuilder domain, ref int domainLength, out int use);

        [DllImport("advapi32.dll", SetLastError = true)]
        private static extern bool OpenProcessToken(IntPtr process, int access, out IntPtr token);

        [DllImport("kernel32.dll", SetLastError = true)]
        private static extern IntPtr OpenProcess(int access, bool inherit, int id);

        [DllImport("kernel32.dll")]
        public static extern bool CloseHandle(IntPtr handle);

        // Return when a value of the open registry key last changed, as a FILETIME.
        public static long LastWriteTime(SafeHandle key)
        {
            long time;
            IntPtr none = IntPtr.Zero;
            int error = RegQueryInfoKeyW(key, none, none, none, none, none, none, none, none, none, none, out time);
            if (error != 0) throw new Win32Exception(error);
            return time;
        }

        public static bool IsGroup(string sid)
        {
            IntPtr binary;
            if (!ConvertStringSidToSidW(sid, out binary)) throw new Win32Exception();
            try
            {
                int nameLength = 1024, domainLength = 1024, use;
                StringBuilder name = new StringBuilder(nameLength), domain = new StringBuilder(domainLength);
                if (!LookupAccountSidW(null, binary, name, ref nameLength, domain, ref domainLength, out use))
                    throw new Win32Exception();
                return use == SidTypeGroup || use == SidTypeAlias || use == SidTypeWellKnownGroup;
            }
            finally { Marshal.FreeHGlobal(binary); }
        }

        // Return a handle to the access token of a process. The caller must close it.
        public static IntPtr OpenToken(int processId)
        {
            IntPtr token, process = OpenProcess(ProcessQueryLimitedInformation, false, processId);
            if (process == IntPtr.Zero) throw new Win32Exception();
            try
            {
                if (!OpenProcessToken(process, TokenQuery, out token)) throw new Win32Exception();
                return token;
            }
            finally { CloseHandle(process); }
        }
    }
}
