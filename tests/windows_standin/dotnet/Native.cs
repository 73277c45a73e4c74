// The calls of plugins/module_utils/Native.cs, and WindowsIdentity, over machine.json.
using System;
using System.ComponentModel;
using System.Linq;
using System.Text.Json.Nodes;

namespace StandIn
{
    public static class Win32
    {
        static JsonNode State => Machine.Read<JsonNode>("machine");
        public static long LastWriteTime(RegistryKey key) => Machine.FirstBoot.AddSeconds(key.Written).ToFileTimeUtc();
        public static bool CloseHandle(IntPtr handle) => true;
        public static IntPtr OpenToken(int processId) => (IntPtr)processId;

        public static bool IsGroup(string sid)
        {
            string name = State["accounts"].AsObject().FirstOrDefault(account => (string)account.Value == sid).Key;
            if (name == null) throw new Win32Exception(1332, "Zuordnungen von Kontennamen und Sicherheitskennungen wurden nicht durchgeführt");
            return State["groups"][name] != null;
        }
    }

    public class WindowsIdentity
    {
        public record Sid(string Value);
        public Sid[] Groups { get; }

        // A token keeps the groups that its user had at log-on.
        public WindowsIdentity(IntPtr token)
        {
            JsonNode state = Machine.Read<JsonNode>("machine");
            int session = (int)state["processes"].AsArray().Single(process => (int)process["pid"] == (int)token)["session"];
            Groups = state["sessions"].AsArray().Single(each => (int)each["id"] == session)["groups"].AsArray()
                .Select(sid => new Sid((string)sid)).Prepend(new Sid("S-1-1-0")).ToArray();
        }
    }
}
