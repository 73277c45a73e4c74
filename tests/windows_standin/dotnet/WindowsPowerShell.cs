// Refuses the values that ConvertTo-Json of Windows PowerShell 5.1 writes differently from PowerShell 7.
using System;
using System.Collections;
using System.Linq;
using System.Management.Automation;
using System.Management.Automation.Internal;

namespace StandIn
{
    public static class WindowsPowerShell
    {
        public static void RequireSameJson(object value) => Visit(value is PSObject wrapper ? wrapper.BaseObject : value, "result");

        static void Visit(object value, string place)
        {
            if (ReferenceEquals(value, AutomationNull.Value)) Refuse(place, "is the output of no command, which 5.1 writes as {}");
            if (value is PSObject wrapper)
            {
                value = wrapper.BaseObject;
                if (value is Array) Refuse(place, "is an array in a PSObject, which 5.1 writes as {value, Count}");
                var notes = wrapper.Properties.OfType<PSNoteProperty>().ToList();
                if (value is string && notes.Any()) Refuse(place, "is a string with properties, which 5.1 writes as an object");
                foreach (PSNoteProperty note in notes) Visit(note.Value, place + "." + note.Name);
            }
            if (value is DateTime) Refuse(place, @"is a date, which 5.1 writes as \/Date(...)\/");
            if (value is IDictionary table) foreach (DictionaryEntry entry in table) Visit(entry.Value, place + "." + entry.Key);
            else if (value is IList list) foreach (object item in list) Visit(item, place + "[]");
        }

        static void Refuse(string place, string why) => throw new InvalidOperationException($"stand-in: {place} {why}");
    }
}
